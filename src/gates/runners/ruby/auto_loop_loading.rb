# Keeps a test file that does not load from ending Ruby, and so from hiding the other files' results.
# frozen_string_literal: true

module AutoLoop
  # This extends the top-level object, from which Rake and its like load each test file.
  module Loading
    TEST_FILE = %r{(/test_(?!helper)[^/]*|_test|_spec)\.rb\z}.freeze

    class << self
      # Returns each file that did not load, with its error. Whoever takes them must report them.
      def take_failures
        failures = @failures || {}
        @failures = nil
        failures
      end

      def guard(name)
        file = test_file(name)
        return yield if file.nil? || @is_in_file

        @is_in_file = true
        begin
          yield
        rescue ScriptError, StandardError => e
          $stderr.puts e.full_message
          (@failures ||= {})[file] = e
          false
        ensure
          @is_in_file = false
        end
      end

      private

      def test_file(name)
        return unless name.is_a?(String) && AutoLoop.our_run?

        path = File.expand_path(name.end_with?(".rb") ? name : "#{name}.rb")
        path if TEST_FILE.match?(path) && File.file?(path)
      end
    end

    # Libraries that look at their callers pass over a file with such a name, as they do Ruby's own.
    module_eval(<<~RUBY, "<internal:auto-loop>")
      private

      def require(name)
        Loading.guard(name) { super }
      end

      def load(name, *)
        Loading.guard(name) { super }
      end

      def require_relative(name)
        place = caller_locations(1, 1).first
        path = File.expand_path(name, File.dirname(place.absolute_path || place.path))
        Loading.guard(path) { super(path) }
      end
    RUBY

    TOPLEVEL_BINDING.receiver.extend(self)
    # If no runner has taken them, they still fail the command.
    at_exit { exit false unless take_failures.empty? }
  end
end
