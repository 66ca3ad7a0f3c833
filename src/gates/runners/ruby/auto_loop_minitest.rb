# Reports minitest's results to auto-loop, and runs only the selected files.
# frozen_string_literal: true

require_relative "auto_loop_journal"

module AutoLoop
  # A run is one call of `Minitest.run`.
  class MinitestRun
    # A spec's method is numbered by its place in the file, which shifts.
    SPEC_NUMBER = /\Atest_\d{4}_/.freeze

    class << self
      attr_accessor :current

      # Reports an error that ended Ruby before minitest had begun, as one in the main script does.
      def report_unloaded(error)
        return unless AutoLoop.our_run? && error && !error.is_a?(SystemExit) && !error.is_a?(SignalException)

        journal = Journal.new("minitest")
        files = journal.frames_of(error).map { |frame| frame[:file] }
        file = files.reverse.find { |path| journal.own?(path) && Loading::TEST_FILE.match?(path) }
        journal.result("load", file, "the tests", journal.symptom(error))
        journal.write("end")
      end
    end

    # Tests may make reporters of their own. Only the first to start is the run's.
    attr_accessor :reporter

    def initialize
      @journal = Journal.new("minitest")
      @inherited = {}
      @unfinished = {}
      @unloaded = Loading.take_failures.select { |file, _| @journal.wants?(file) }
      @unloaded.each { |file, error| @journal.result("load", file, "the tests", @journal.symptom(error)) }
    end

    def all_loaded?
      @unloaded.empty?
    end

    # Returns those of a class's test methods that are to run.
    def select(suite, names)
      names.select do |name|
        test = suite.instance_method(name)
        # A test that comes from a shared module belongs to the file of the class that runs it.
        file = @inherited[[suite.name, name]] = file_of(suite) unless test.owner == suite
        [file, test.source_location&.first].compact.any? { |path| @journal.wants?(path) }
      end
    end

    def begin_test(suite, name)
      @unfinished[[suite.name, name]] = true
      @journal.write("running", name: "#{suite.name}::#{name}")
    end

    def record(result)
      key = [result.klass, result.name]
      @unfinished.delete(key)
      file = @inherited[key] || result.source_location.first
      @journal.result("test", file, "#{result.klass}::#{result.name.sub(SPEC_NUMBER, '')}", status_of(result))
    end

    # minitest swallows an interrupt, and reports what it has.
    def finish
      @journal.write("end") if @unfinished.empty?
    end

    private

    def file_of(suite)
      Object.const_source_location(suite.name)&.first
    rescue NameError, TypeError
      nil
    end

    def status_of(result)
      return "skipped" if result.skipped?
      return "passed" if result.passed?

      failure = result.failure
      return @journal.symptom(failure.error) if failure.is_a?(::Minitest::UnexpectedError)

      @journal.symptom(failure, assertion: true)
    end

    # This is prepended to Minitest itself.
    module Start
      def run(*)
        return super unless AutoLoop.our_run?

        MinitestRun.current = MinitestRun.new
        ::Minitest::Test.singleton_class.prepend(Selection)
        super.tap { MinitestRun.current.finish } && MinitestRun.current.all_loaded?
      end
    end

    # This is prepended to each class of tests.
    module Selection
      def runnable_methods
        MinitestRun.current.select(self, super)
      end
    end

    # This is prepended to the reporter that hands results on to all others.
    module Listener
      def start
        MinitestRun.current&.reporter ||= self
        super
      end

      def prerecord(suite, name)
        MinitestRun.current.begin_test(suite, name) if equal?(MinitestRun.current&.reporter)
        super
      end

      def record(result)
        MinitestRun.current.record(result) if equal?(MinitestRun.current&.reporter)
        super
      end
    end

    ::Minitest.singleton_class.prepend(Start)
    ::Minitest::CompositeReporter.prepend(Listener)
    # Any Ruby may load minitest for its assertions. Only one that means to run it has a load to report.
    at_exit { report_unloaded($!) if ::Minitest.class_variable_get(:@@installed_at_exit) }
  end
end
