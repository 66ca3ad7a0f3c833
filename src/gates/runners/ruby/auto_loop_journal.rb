# The Ruby runners share this: the journal that auto-loop reads, and errors put into words.
# frozen_string_literal: true

module AutoLoop
  # Each event is written at once, so that it survives a hard exit.
  class Journal
    LONGEST_TEXT = 8000
    MOST_FRAMES = 40
    FRAME = /\A(.+?):(\d+)(?::|\z)/.freeze

    # Takes the run for this process: whatever its tests start will not see auto-loop.
    def initialize(runner)
      folder = ENV.delete("AUTO_LOOP_RECORDS")
      options = ENV["RUBYOPT"].to_s.split - [ENV.delete("AUTO_LOOP_RUBY_PRELOAD")]
      ENV["RUBYOPT"] = options.empty? ? nil : options.join(" ")
      listing = File.join(folder, "selected")
      @selected = File.read(listing, encoding: "UTF-8").split("\n") if File.exist?(listing)
      # Tests may change the folder, or put a fake file system in its place.
      @folder = Dir.pwd
      @real = {}
      @file = File.open(File.join(folder, "#{runner}.#{Process.pid}"), "ab")
      write("start", narrowed: !@selected.nil?, runtime: RUBY_VERSION)
    end

    def wants?(file)
      @selected.nil? || file.nil? || @selected.include?(real(file))
    end

    def write(event, fields = {})
      @file.syswrite("#{json(fields.merge(event: event))}\n")
    end

    # `status` is "passed", "skipped" or the symptom of a failure.
    def result(unit, file, name, status)
      status = { failed: status } if status.is_a?(Hash)
      write("result", unit: unit, file: file && real(file), name: clip(name), status: status)
    end

    def symptom(error, assertion: false)
      chain = [error]
      chain << chain.last.cause while chain.last.cause && chain.size < 10
      words = clip(chain.map { |link| "#{link.class}: #{utf8(link.message).strip}" }.join("\ncaused by "))
      frames = chain.reverse.flat_map { |link| frames_of(link) }
      own = frames.select { |frame| own?(frame[:file]) }
      places = own.map { |frame| "\n    at #{frame[:file]}:#{frame[:line]}" }.uniq.first(4)
      { message: words + places.join, error: words, frames: frames.first(MOST_FRAMES), assertion: assertion }
    end

    # Returns the places that led to `error`, innermost first. A syntax error has its own in its message.
    def frames_of(error)
      lines = (error.is_a?(SyntaxError) ? error.message.lines.first(1) : []) + Array(error.backtrace)
      found = lines.map { |line| FRAME.match(utf8(line)) }.compact.reject { |match| match[1].start_with?("<") }
      found.map { |match| { file: File.expand_path(match[1], @folder), line: match[2].to_i } }
    end

    def own?(file)
      file.start_with?(utf8(ROOT)) && !file.match?(%r{/gems/|/auto_loop_\w+\.rb\z})
    end

    def real(file)
      path = File.expand_path(file, @folder)
      @real[path] ||= utf8(File.exist?(path) ? File.realpath(path) : path)
    end

    private

    def utf8(text)
      text.to_s.dup.force_encoding("UTF-8").scrub
    end

    def clip(text)
      half = LONGEST_TEXT / 2
      text.size <= LONGEST_TEXT ? text : "#{text[0, half]}\n[...]\n#{text[-half, half]}"
    end

    # The json gem cannot be used: loading it could give the tests another version than they ask for.
    def json(value)
      case value
      when Hash then "{#{value.map { |key, item| "#{json(key.to_s)}:#{json(item)}" }.join(',')}}"
      when Array then "[#{value.map { |item| json(item) }.join(',')}]"
      when String then "\"#{utf8(value).gsub(/["\\\x00-\x1f]/) { |sign| format('\\u%04x', sign.ord) }}\""
      when nil then "null"
      else value.to_s
      end
    end
  end
end
